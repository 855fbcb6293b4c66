"""Placements in, tidy tables out.

`selection` chooses the responses, `measures/` says what can be measured of them, `results` tests a measure, and
`sections/` sets out what was found, for the command line, the page and the report alike.
"""
