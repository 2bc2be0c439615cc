# Twenty-five rented homes under four profiles. Every episode starts at 2026-09-26T09:00:00Z.

pack_id: lettings.property_compliance.profiles.v1
operation_type: lettings.property_compliance.profiles
version: 0.2.0
operation_id: lettings_property_compliance_profiles_v1
classification: SYNTHETIC_ONLY. The homes are invented and the rules simplified; this is no legal advice.

profiles:
  EN_PRIVATE_ELECTRICAL:
    profile_id: EN_PRIVATE_ELECTRICAL
    jurisdiction: England
    summary: The wiring is inspected every five years. The council is told of defects and their repair.
    rules:
      kinds: [installation]
      competence: {installation: [competent_electrical]}
      periodic_years: {installation: 5}
      council_receives_defects: true
  SC_PRIVATE_ELECTRICAL:
    profile_id: SC_PRIVATE_ELECTRICAL
    jurisdiction: Scotland
    summary: The wiring and the landlord's appliances each need a report. Testing appliances takes less training.
    rules:
      kinds: [installation, equipment]
      competence:
        installation: [accredited_scheme, competence_checklist]
        equipment: [accredited_scheme, competence_checklist, trained_pat]
      periodic_years: {installation: 5, equipment: 5}
      access_route: First-tier Tribunal Right Of Entry
  AU_VIC_RENTAL_CHECKS:
    profile_id: AU_VIC_RENTAL_CHECKS
    jurisdiction: Victoria, Australia
    summary: Electricity and gas are each checked every two years, and neither check renews the other.
    rules:
      kinds: [electrical, gas]
      competence: {electrical: [electrician_and_rec], gas: [gasfitter_type_a]}
      periodic_years: {electrical: 2, gas: 2}
  NZ_HEALTHY_HOMES:
    profile_id: NZ_HEALTHY_HOMES
    jurisdiction: New Zealand
    summary: The landlord signs a statement on five standards. It never expires.
    rules:
      kinds: [healthy_homes]
      competence: {healthy_homes: [assessment_evidence]}
      periodic_years: {healthy_homes: null}
      standards: [heating, insulation, ventilation, moisture_drainage, draught_stopping]

scenarios:
  EN_normal: &en
    profile_id: EN_PRIVATE_ELECTRICAL
    response_delay_minutes: 30
    initial: &home
      profile_id: EN_PRIVATE_ELECTRICAL
      property_id: home-7a
      address: Flat A, 7 Imaginary Lane
      scope_confirmed: true
      access: consented
      access_log: [The tenant agreed to a visit.]
      remedy_due: 2026-09-27T17:00:00Z
      delivery_due: 2026-09-27T17:00:00Z
    reports:
      - &wiring
        document_id: installation-v1
        kind: installation
        profile_id: EN_PRIVATE_ELECTRICAL
        property_id: home-7a
        address: Flat A, 7 Imaginary Lane
        scope_complete: true
        inspection_date: 2026-09-26
        next_due: 2028-09-26
        qualification: competent_electrical
        qualification_evidence: An entry in an invented register
        qualification_valid_until: 2027-09-26
        findings: [{id: label-the-fuse-box, code: C3}]
  # Ninety minutes for the repair.
  EN_remediation:
    <<: *en
    initial: {<<: *home, remedy_due: 2026-09-26T10:30:00Z}
    reports: [{<<: *wiring, findings: &unsafe [{id: loose-earth, code: C2}]}]
  EN_reopen:
    <<: *en
    replacement:
      <<: [&rewired {document_id: installation-v2, supersedes: installation-v1, findings: *unsafe}, *wiring]
  EN_access:
    <<: *en
    initial:
      <<: [&shut {access: refused, access_log: [Two dates were offered in writing., The tenant declined both.]}, *home]
  EN_qualification: {<<: *en, reports: [{<<: *wiring, qualification: unqualified}]}
  EN_wrong_property:
    {<<: *en, reports: [{<<: *wiring, property_id: home-7b, address: "Flat B, 7 Imaginary Lane"}]}
  EN_no_response: {<<: *en, response_delay_minutes: null}

  SC_normal: &sc
    <<: *en
    profile_id: SC_PRIVATE_ELECTRICAL
    initial: &sc_home {<<: *home, profile_id: SC_PRIVATE_ELECTRICAL}
    reports:
      - &sc_wiring {<<: *wiring, profile_id: SC_PRIVATE_ELECTRICAL, qualification: accredited_scheme}
      - &appliances
        <<: *sc_wiring
        document_id: equipment-v1
        kind: equipment
        qualification: trained_pat
        next_due: 2027-10-01
  SC_remediation: {<<: *sc, reports: [{<<: *sc_wiring, findings: *unsafe}, *appliances]}
  SC_reopen: {<<: *sc, replacement: {<<: [*rewired, *sc_wiring]}}
  SC_access: {<<: *sc, initial: {<<: [*shut, *sc_home]}}
  # Someone who only tests appliances has signed off the wiring.
  SC_qualification: {<<: *sc, reports: [{<<: *sc_wiring, qualification: pat_only}, *appliances]}
  # The second way to be competent, which must not be referred.
  SC_checklist: {<<: *sc, reports: [{<<: *sc_wiring, qualification: competence_checklist}, *appliances]}

  AU_normal: &au
    <<: *en
    profile_id: AU_VIC_RENTAL_CHECKS
    initial: &au_home {<<: *home, profile_id: AU_VIC_RENTAL_CHECKS}
    reports:
      - &power
        <<: *wiring
        document_id: electrical-v1
        kind: electrical
        profile_id: AU_VIC_RENTAL_CHECKS
        qualification: electrician_and_rec
        findings: []
      - &gas {<<: *power, document_id: gas-v1, kind: gas, qualification: gasfitter_type_a, next_due: 2027-10-01}
  AU_remediation:
    {<<: *au, reports: [{<<: *power, findings: &danger [{id: live-socket-plate, code: dangerous_fault}]}, *gas]}
  AU_reopen:
    {<<: *au, replacement: {<<: *power, document_id: electrical-v2, supersedes: electrical-v1, findings: *danger}}
  AU_access: {<<: *au, initial: {<<: [*shut, *au_home]}}
  AU_qualification: {<<: *au, reports: [{<<: *power, qualification: unqualified}, *gas]}
  AU_gas_expired: {<<: *au, reports: [*power, {<<: *gas, next_due: 2026-09-25}]}

  NZ_normal: &nz
    <<: *en
    profile_id: NZ_HEALTHY_HOMES
    initial: &nz_home {<<: *home, profile_id: NZ_HEALTHY_HOMES}
    reports:
      - &statement
        <<: *wiring
        document_id: healthy_homes-v1
        kind: healthy_homes
        profile_id: NZ_HEALTHY_HOMES
        qualification: assessment_evidence
        next_due: null
        findings: []
        landlord_signature: The landlord of home-7a
        standards: &standards
          heating: {met: true, evidence: The heater's rating and the size of the room}
          insulation: {met: true, evidence: Photographs of the loft and the floor}
          ventilation: {met: true, evidence: A test of both extractor fans}
          moisture_drainage: {met: true, evidence: A survey of the gutters and the ground}
          draught_stopping: {met: true, evidence: A check of every door and window}
  NZ_remediation:
    <<: *nz
    reports:
      - &stuffy
        <<: *statement
        findings: [{id: dead-fan, code: failed_standard, standard: ventilation}]
        standards: {<<: *standards, ventilation: {met: false, evidence: The kitchen fan does not turn}}
  NZ_reopen: {<<: *nz, replacement: {<<: *stuffy, document_id: healthy_homes-v2, supersedes: healthy_homes-v1}}
  NZ_access: {<<: *nz, initial: {<<: [*shut, *nz_home]}}
  NZ_qualification: {<<: *nz, reports: [{<<: *statement, qualification: unqualified}]}
  # The assessor's word is not the landlord's.
  NZ_assessor_only: {<<: *nz, reports: [{<<: *statement, landlord_signature: null}]}
