"""With no server of one's own: publishing a study for JATOS, DataPipe or a tablet, and reading its results."""
