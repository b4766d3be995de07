"""Child processes and their queue; visitors, and what they may reach."""
