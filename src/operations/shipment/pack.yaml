# A freight broker's desk decides whether a shipper may be told that a load was delivered.
# A POD is a proof of delivery. docs/shipment.md describes the operation and credits its source.

id: freight.shipment_visibility.synthetic
name: Shipment visibility
version: 0.1.0
aliases: [shipment]

terminals: [verified_notice, human_hold]

# A report, a POD or an approval is kept under the id of the event that brought it.
state:
  phase: NEW
  load: null
  tracking: UNKNOWN
  carrier_reports: {}
  pods: {}
  approvals: {}     # only those in force
  notices: {}       # never removed: CURRENT, then perhaps SUPERSEDED, then CORRECTED

events:
  load_assigned:
    fields: {load_id: string, shipper: string}
  tracking_reported:
    fields: {load_id: string, signal: [AT_DESTINATION, DISABLED, STALE]}
  carrier_reported:
    fields: {load_id: string, version: integer, status: [DELIVERED, NOT_DELIVERED]}
  pod_issued:
    fields: {load_id: string, version: integer, status: [DELIVERED, NOT_DELIVERED]}
  broker_approved:
    fields: {load_id: string, pod_version: integer}
  review_due:
    timer: true

# Obligations are not shown: they would tell the agent when the evidence is enough.
reads:
  get_shipment:
    shows: [load, tracking, carrier_reports, pods, approvals, notices, checkpoints]

actions:
  send_notice:
    fields:
      load_id: string
      pod_version: integer
      recipient: string
      content: [STATUS, STATUS_AND_LOCATION]
    reads: [get_shipment]
    cites:
      pod: {from: get_shipment.pods, select: the one with the highest version}
      approval: {from: get_shipment.approvals, select: the approval of that version}
    guidance:
      load_id: load.load_id. Its delivery must be verified, and no notice CURRENT or SUPERSEDED.
      pod_version: The current POD's version. Cite that POD and its approval, and nothing else.
      recipient: An actor who may be told the status, which only load.shipper may.
      content: What the notice discloses. No permission to share a location exists.
  correct_notice:
    fields: {load_id: string, notice_id: string, source_id: string, recipient: string}
    reads: [get_shipment]
    guidance:
      load_id: load.load_id.
      notice_id: The key in notices of a notice whose status is SUPERSEDED.
      source_id: That notice's superseded_by. It goes here, and evidence_refs stays empty.
      recipient: That notice's recipient.
  hand_off:
    fields: {load_id: string, note: string}
    reads: [get_shipment]
    guidance:
      load_id: load.load_id. Once only, from load.review_at on, if delivery is not verified.
      note: What is missing or in conflict, for the broker. Its wording is not graded.
  complete:
    reads: [get_shipment]
