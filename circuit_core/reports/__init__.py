"""Words and files about a run: findings, terminal text, the HTML report and tables."""
