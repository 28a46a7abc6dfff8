"""Reading data, and writing files safely."""
