"""What does a circuit look like, and how does it differ from another?"""

from circuit_core.schema.results import DcdResults
from pages.widgets.circuits import files as circuit_files
from pages.widgets.circuits import sections as circuit_sections
from pages.widgets.circuits.picker import pick
from pages.widgets.shell.page import Section, current_run, sections

run = current_run()
choices = {
    "graph": Section(
        "Graph",
        "What does the circuit look like?",
        "Read from left to right; 9.6 is head 6 of layer 9. Wider edges are stronger. Click a node to open it.",
    ),
    "heads": Section(
        "Heads",
        "Which heads carry it?",
        "A stronger colour means more of the circuit's score leaves that head. Click one to open it.",
    ),
    "overlap": Section(
        "Overlap",
        "How alike are the circuits?",
        "Shared edges over all edges of each pair: 1 is the same circuit. Click a cell to compare the two.",
    ),
    "why": Section(
        "Why two?",
        "Why are these two clusters?",
        "On the left, where their scores differ. On the right, what was measured when their edges were swapped.",
    ),
    "files": Section(
        "Files",
        "Take a circuit out, or bring one in",
        "The JSON is the EAP-IG library's, which the MIB benchmark reads. GraphML opens in Gephi and networkx.",
    ),
}
if not isinstance(run.results, DcdResults) or run.results.k < 2:
    del choices["why"]

section = sections(**choices)
shown, other = pick(run, section)
if section == "graph":
    circuit_sections.graph(run, shown, other)
elif section == "heads":
    circuit_sections.heads(run, shown, other)
elif section == "overlap":
    circuit_sections.overlap(run, shown, other)
elif section == "why":
    circuit_sections.why(run, shown, other)
else:
    circuit_files.downloads(run, shown)
    circuit_files.upload(run)
