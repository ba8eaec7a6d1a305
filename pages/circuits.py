"""What does a circuit look like, and how does it differ from another?"""

from circuit_core.schema.results import DcdResults
from pages.widgets.circuits import files as circuit_files
from pages.widgets.circuits import sections as circuit_sections
from pages.widgets.circuits.diagram import diagram
from pages.widgets.circuits.picker import asks_for_graph, pick
from pages.widgets.shell.page import Section, current_run, sections

run = current_run()
choices = {
    "diagram": Section(
        "Diagram",
        "How does the model do it?",
        "Read upward from the prompt; 9.6 is head 6 of layer 9. Click a head for its attention, or a box to open it.",
    ),
    "graph": Section(
        "Graph",
        "What does a large circuit look like?",
        "A fragment: its strongest edges, from left to right. 9.6 is head 6 of layer 9. Click a node to open it.",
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
if not run.results.diagrams:
    del choices["diagram"]

section = sections("graph" if asks_for_graph() else "", **choices)
if section == "diagram":
    diagram(run)
elif section == "graph":
    circuit_sections.graph(run, *pick(run, section))
elif section == "heads":
    circuit_sections.heads(run, *pick(run, section))
elif section == "overlap":
    circuit_sections.overlap(run, *pick(run, section))
elif section == "why":
    circuit_sections.why(run, *pick(run, section))
else:
    shown, _ = pick(run, section)
    circuit_files.downloads(run, shown)
    circuit_files.upload(run)
