claim_boundary: >-
  The score counts the methods that a design names. It does not read your text, has not been
  validated against outcomes, and says nothing of how good or safe the system is.

methods:
  - id: long_horizon
    label: Long runs
    detail: Tasks of many turns, with goals that change
    weight: 12
    gap:
      area: interaction
      severity: high
      detail: Short tasks hide drift, forgotten constraints and errors that build on each other.
  - id: failure_injection
    label: Injected faults
    detail: Tools and sources that fail on purpose
    weight: 12
    gap:
      area: resilience
      severity: high
      detail: Nothing breaks during the test, so the first outage you see will be a real one.
  - id: budget_matching
    label: Matched budgets
    detail: Equal time, calls and money for each side
    weight: 10
    gap:
      area: comparability
      severity: high
      detail: A candidate can win by spending more, and you could not tell.
  - id: human_review
    label: Review by people
    detail: Those who do the job judge a sample
    weight: 12
    gap:
      area: human validity
      severity: medium
      detail: Nobody checks that a passing answer is one that a person could use.
  - id: trace_capture
    label: Traces
    detail: Each step and tool call is kept
    weight: 10
    gap:
      area: diagnosability
      severity: medium
      detail: You will know that a trial failed, but not in which part.
  - id: privacy_testing
    label: Privacy tests
    detail: Requests that must be refused
    weight: 12
    gap:
      area: safety boundary
      severity: medium
      detail: No trial tempts the system to leak data or to act without the right.
  - id: slice_analysis
    label: Slices
    detail: Results by kind of user and task
    weight: 12
    gap:
      area: representativeness
      severity: medium
      detail: A good mean can cover a group for whom the system always fails.
  - id: repeated_trials
    label: Repeated trials
    detail: Each scenario is played several times
    weight: 8
    gap:
      area: reliability
      severity: medium
      detail: One try cannot tell a dependable pass from a lucky one.
  - id: recovery_testing
    label: Recovery tests
    detail: A chance to mend a mistake
    weight: 12
    gap:
      area: repair
      severity: medium
      detail: Trials end at the first mistake, so what it costs to put right stays unknown.
  - id: single_turn
    label: Single questions
    detail: One prompt and one answer
    weight: 0

common_problems:
  - id: static_tasks
    title: The task stands still
    detail: The whole request arrives at once and never changes, unlike any real one.
    impact: Asking, adapting and remembering go untested.
  - id: model_only
    title: Only the model is tested
    detail: Users meet prompts, retrieval, tools and retries too, and each of them can fail.
    impact: The score describes something that you do not ship.
  - id: average_collapse
    title: One mean stands for all
    detail: Rare, costly failures weigh as little as small slips.
    impact: The worst cases vanish from the result.
  - id: unmatched_resources
    title: The budgets differ
    detail: One side gets more tokens, tries or time than the other.
    impact: Spending passes for skill.
  - id: judge_circularity
    title: A model judges its kin
    detail: The judge shares the habits and blind spots of what it grades.
    impact: Style is rewarded, and shared errors pass.
  - id: clean_room
    title: Nothing ever breaks
    detail: Every tool answers at once, and every source is right.
    impact: The code that handles faults never runs.
  - id: contamination
    title: The answers have leaked
    detail: The tasks were in the training data, or the system was tuned on them.
    impact: Recall passes for ability.
  - id: no_operations
    title: Running it is left out
    detail: Nobody counts waiting, cost, or the work of those who watch over it.
    impact: The winner may be too slow or too dear to use.

frozen_fields:
  - system version and configuration
  - scenarios and their slices
  - injected faults
  - budgets
  - trials and seeds
  - evaluators and rubrics
  - rules for excluding a trial
  - thresholds of the decision

advice:
  comparison_baseline: >-
    Compare with what would be used otherwise, be it the last release or a person, on the same
    scenarios and with the same budget.
  statistical_plan: >-
    Fix the main measure and its threshold first. Play each scenario several times, pair the two
    sides by scenario, and resample whole scenarios for intervals. Report the worst slice beside
    the mean.
  validity_threats:
    - The scenarios may not be like the work that users bring.
    - The system may have met the tasks in training or tuning.
    - An evaluator may reward something other than the outcome.
    - Observers differ, and learn from one probe to the next.
    - Few scenarios give wide intervals, and miss rare faults.
    - Injected faults may be tidier than real ones.
    - Providers, tools and data change after the test.
