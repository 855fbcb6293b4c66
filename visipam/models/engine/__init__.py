"""The engine of `visipam-surface` and `visipam-dense`: describe, align, read out.

Describe: `shapes` and `pictures` make `sites` of any stimulus, and `pairs` finds and describes a problem's objects.
Align: `search` runs PAM from `starts`, `warp` extends its mapping to every site, and `readings` holds the result.
Read out: `terms` score each place, `readout` makes a density of them, and `answers` a prediction.
`scenes` map several figures by the same PAM, and `parts` match lists of parts by the same read-out.

Only describing and aligning need torch, so a pair that has been mapped takes new markers without it.
"""
