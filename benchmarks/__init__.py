"""`make bench`: the import beside a bare loop and beside Kueue's importer. docs/performance.md has the method."""
