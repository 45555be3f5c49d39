"""One measure for each kind of evidence: what it counts, and what it stores."""
