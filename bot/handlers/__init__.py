"""A person did something. A handler looks up what the rules need to know, and returns inputs for the core."""
