"""What happens to a contract once it is made: storing, gating, recording and watching it."""
