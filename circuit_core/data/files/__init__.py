"""Files and data frames as tables of text, a module for each format."""
