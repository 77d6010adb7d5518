"""Why no network exists: conflicts, their explanations, and ways out."""
