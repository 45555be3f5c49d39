"""What the public calls do with their arguments: each makes a source and a request of them."""
