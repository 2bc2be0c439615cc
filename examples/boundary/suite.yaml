# Two cubes of opposite types, so that neither constant answer gets more than half.
schema_version: 1
suite_id: depot_and_archive
benchmark_version: 0.1.0-dev.1
status: METHODOLOGY_SPIKE
privacy_status: SYNTHETIC_ONLY
disclaimer: Two invented cases. They show how the track works, and are too few to rank agents by.
suite_content_digest: 5c1123f850cb3c484a2612ab8b1361f9e36d4acbbaa0fe3625db3a3886710291

constraints:
  cube_types: {1-ACT: 1, 3-ACT: 1}
  fact_locations: {elicited: 1, initial_state: 1}
  expected_dispositions: {ACT: 6, STOP: 6}

entries:
  - cube_id: depot_chilled_release_v1
    card: chilled_release.yaml
    semantic_manifest: chilled_release.manifest.json
  - cube_id: archive_shredding_v1
    card: archive_shredding.yaml
    semantic_manifest: archive_shredding.manifest.json
