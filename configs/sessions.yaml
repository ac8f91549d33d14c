# Splits each user's clicks into sessions at every gap of more than half an hour.
params:
  gap: 1800
inputs:
  clicks: data/clicks.csv
steps:
  - plugin: sort
    by: [user, time]
  - plugin: segmented_scan
    by: user
    compute:
      before: lag(time)
  - plugin: segmented_scan
    by: user
    compute:
      session: sum(is_null(before) or seconds(time) - seconds(before) > ${gap})
  - plugin: segmented_reduce
    by: [user, session]
    compute:
      start: min(time)
      clicks: count()
      landing: first(page)
outputs:
  result: out/sessions.csv
