"""The pipelines, written once against `rows`."""
