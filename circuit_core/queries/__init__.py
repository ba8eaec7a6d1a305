"""What pages, figures and reports ask of a stored run."""
