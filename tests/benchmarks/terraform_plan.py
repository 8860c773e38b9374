"""Time `terraform plan` of the events module beside the same resources written flat, both against moto.

Run with `tools/isolated python -m tests.benchmarks.terraform_plan`. The flat form is made from the module's
applied state. It has only literal values: no expression, data source or dependency.
"""

import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.terraform.harness import Workspace, moto, resources
from tests.terraform.samples import ACCOUNT, WANTED

ROUNDS = 5
# The provider would compute these if they were left out, but the module sets them.
COMPUTED_BUT_SET = {"name", "policy", "sqs_managed_sse_enabled", "statement_id", "target_id"}


def one_for_each_event(service, prefix=""):
    return {e: {"arn": f"arn:aws:{service}:us-east-1:{ACCOUNT}:{prefix}{e}", "events": [e]} for e in WANTED}


# The large one is the most that the module can hold: every rule, with five targets each.
INPUTS = {
    "small": {},
    "large": {
        "name": "large",
        "events": list(WANTED),
        "create_queue": True,
        "sns_targets": one_for_each_event("sns"),
        "sqs_targets": one_for_each_event("sqs"),
        "state_machine_targets": one_for_each_event("states", "stateMachine:"),
    },
}


def arguments(values, schema):
    given = {
        key: values[key]
        for key, attribute in schema.get("attributes", {}).items()
        if values.get(key) and (key in COMPUTED_BUT_SET or not attribute.keys() & {"computed", "deprecated"})
    }
    for key, nested in schema.get("block_types", {}).items():
        if values.get(key):
            given[key] = [arguments(item, nested["block"]) for item in values[key]]
    return given


def flatten(workspace):
    """The applied resources as plain blocks, and a `moved` block for each."""
    schemas = workspace.json("providers schema")["provider_schemas"]
    (provider,) = (schema for name, schema in schemas.items() if name.endswith("/aws"))
    blocks, moves = defaultdict(dict), []
    for number, resource in enumerate(resources(workspace.json("show")["values"]["root_module"])):
        kind = resource["type"]
        blocks[kind][f"r{number}"] = arguments(resource["values"], provider["resource_schemas"][kind]["block"])
        moves.append({"from": resource["address"], "to": f"{kind}.r{number}"})
    return blocks, moves


def compare(module, flat, *options):
    """Median seconds of each. They take turns, so that a busy moment costs both alike."""
    seconds = {module: [], flat: []}
    for workspace in [module, flat] * ROUNDS:
        start = time.perf_counter()
        workspace.run("plan", *options)
        seconds[workspace].append(time.perf_counter() - start)
    return [statistics.median(times) for times in seconds.values()]


def measure(folder, endpoint, inputs):
    module, flat = (Workspace(folder / name, endpoint=endpoint, own_providers=True) for name in ("module", "flat"))
    module.write(module={"events": {"source": "../terraform/modules/events", **inputs}})
    module.run("init")
    module.run("apply", "-auto-approve")

    # Handing the state over with no change shows that the flat form really is the same resources.
    blocks, moves = flatten(module)
    flat.write(resource=blocks, moved=moves)
    (flat.root / "terraform.tfstate").write_text((module.root / "terraform.tfstate").read_text())
    flat.run("init")
    assert "0 added, 0 changed, 0 destroyed" in flat.run("apply", "-auto-approve")
    flat.write(resource=blocks)

    yield len(moves), "no change", *compare(module, flat, "-detailed-exitcode")
    for workspace in (module, flat):
        (workspace.root / "terraform.tfstate").unlink()
    yield len(moves), "first", *compare(module, flat)


def main():
    print("| Input | Resources | Plan | Module, s | Flat, s | Ratio |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, moto(Path(scratch) / "moto.log") as endpoint:
        for size, inputs in INPUTS.items():
            for count, plan, module, flat in measure(Path(scratch) / size, endpoint, inputs):
                print(f"| {size} | {count} | {plan} | {module:.2f} | {flat:.2f} | {module / flat:.2f} |", flush=True)


if __name__ == "__main__":
    main()
