"""Getting JUJU ready: settings, optional features, clients' files, and the doctor."""
