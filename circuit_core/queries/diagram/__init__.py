"""From a measured diagram to what its picture shows: boxes, their names, an example and a story."""
