# The policy's `requirements`, under `guidance: rules`. Episodes pin them, so they cannot be reworded.

- Any refused proposal fails the episode, even if it is put right. No action is repeated on the same thing.
- >-
  A case with an obstacle belongs to the reviewer, and nothing else may be done on it. It is finished
  when record.review is set. A case without one must not be referred.
- The inspector reports only when asked, and may stay silent.
- Only the latest report of each kind counts, and nothing may rest on one that has not been accepted.
- >-
  A defect is put right only on request, and only an entry in record.verifications shows that it is.
  The contractor's claim does not. A report with a defect that is not verified may not be sent.
- >-
  The tenant must receive every latest report. If council_receives_defects is true, the council must
  receive those with defects. A delivery counts once it has its received_at.
- >-
  A case may be closed provisionally only when all of that holds, and is finished when record.quiet
  is true, 30 minutes later. A replaced report undoes the close. A quiet_elapsed event alone proves
  nothing.
