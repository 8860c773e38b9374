"""Units on a guest, and hooks for them."""

IDLE = "ExecStart=/bin/sleep infinity"


def add_units(guest, units, start=""):
    for name, text in units.items():
        guest.write(f"/etc/systemd/system/{name}", f"{text}\n")
    guest.sh(f"systemctl daemon-reload && systemctl start {start or ' '.join(units)}")


def stop(*units, **more):
    return {"name": " ".join(units), "systemd": {"stop": units}, **more}


def up(guest, *units):
    return [unit for unit in units if guest.unit(unit) not in ("inactive", "failed")]


def undo(guest):
    guest.simulate("clear")
    answer = guest.ask("undo --force")
    assert answer["ok"], answer
