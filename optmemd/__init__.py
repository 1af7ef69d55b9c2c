"""Long-term memory for AI agents. docs/architecture.md explains the layers."""
