"""What a contract keeps of the rows, and the fields that go around it."""
