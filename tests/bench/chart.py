"""The timed rows as pairs of bars, each pair to its own scale."""

from html import escape

LEFT, BAR, ROW = 290, 270, 38
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1c1b29 } .small { font-size: 11px }
.page { fill: #fff } .ours { fill: #5b4bd6 } .theirs { fill: #b9b8c9 }
@media (prefers-color-scheme: dark) {
  text { fill: #e9e8f2 } .page { fill: #131319 } .ours { fill: #a89dff } .theirs { fill: #55546a }
}"""


def svg(rows):
    timed, parts = [row for row in rows if row.unit == "ms"], []
    for number, row in enumerate(timed):
        top, scale = 14 + number * ROW, BAR / max(row.ours, row.theirs)
        work = escape(row.work.replace("`", ""))
        parts.append(f'<text x="{LEFT - 12}" y="{top + 18}" text-anchor="end">{work}</text>')
        bars = [("ours", "JUJU", row.ours, top), ("theirs", row.against, row.theirs, top + 14)]
        for kind, name, ms, y in bars:
            width = round(ms * scale)
            parts.append(f'<rect class="{kind}" x="{LEFT}" y="{y}" width="{width}" height="12"/>')
            label = f"{ms:,.{int(ms < 20)}f} ms, {escape(name)}"
            parts.append(f'<text class="small" x="{LEFT + width + 6}" y="{y + 10}">{label}</text>')
    size = f'width="810" height="{20 + len(timed) * ROW}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size}><style>{STYLE}</style>'
    return "\n".join([head, f'<rect class="page" {size}/>', *parts, "</svg>\n"])
