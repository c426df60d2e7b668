"""Pictures of results. They need matplotlib, which the extra ``plot`` installs."""
