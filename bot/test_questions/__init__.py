"""A set of questions that admins keep, and run to see what has got better or worse."""
