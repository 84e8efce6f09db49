"""The renderers of reports and diagrams. They do not depend on any command."""
