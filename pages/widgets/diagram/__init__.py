"""The diagram as a widget that answers in the browser. The Circuits and Live pages share it."""
