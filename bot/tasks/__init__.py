"""The logic of the product: what happens to a task when people and the assistant act."""
