"""Draws a drain's report as an SVG timeline."""

from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 900, 190, 30, 56, 52
INK, DIM, RULE, RED = "#1c2330", "#5b6575", "#dfe3ea", "#c62828"
COLOURS = {"ok": "#16753c", "timed_out": "#9a5b00"}


def text(x, y, words, colour=INK, anchor="start"):
    return f'<text x="{x:.1f}" y="{y}" fill="{colour}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def timeline(report, notice_seconds):
    """The axis counts from the notice. A report counts from the drain's start, which is one poll later."""
    delay = notice_seconds - report["seconds_to_deadline"]
    scale = (WIDTH - LEFT - RIGHT) / notice_seconds
    bottom = TOP + ROW * len(report["hooks"])
    height, deadline = bottom + 34, WIDTH - RIGHT

    margin = (notice_seconds - delay - report["window"]) * scale
    shapes = [box(0, 0, WIDTH, height, "#fff"), box(deadline - margin, TOP - 8, margin, bottom - TOP + 8, "#fbe4e2")]
    for second in range(0, notice_seconds + 1, 30):
        shapes += [box(LEFT + second * scale, TOP - 8, 1, bottom - TOP + 8, RULE)]
        shapes += [text(LEFT + second * scale, bottom + 20, f"{second} s", DIM, "middle")]
    shapes += [box(LEFT - 1, TOP - 22, 2, bottom - TOP + 22, INK), text(LEFT - 1, TOP - 30, "AWS sends the notice")]
    shapes += [box(deadline - 1, TOP - 22, 2, bottom - TOP + 22, RED)]
    shapes += [text(deadline + 1, TOP - 30, "AWS takes the host", RED, "end")]

    for number, hook in enumerate(report["hooks"]):
        x, y, length = LEFT + (delay + hook["start"]) * scale, TOP + number * ROW, hook["duration"] * scale
        colour, outcome = COLOURS[hook["status"]], f"{hook['status'].replace('_', ' ')} after {hook['duration']:.0f} s"
        shapes += [text(LEFT - 16, y + 16, hook["name"], anchor="end"), box(x, y, length, 22, colour)]
        shapes += [text(x + 5, y + 39, outcome, colour)]

    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="system-ui, sans-serif" font-size="14">'
    return "\n".join([head, *shapes, "</svg>\n"])
