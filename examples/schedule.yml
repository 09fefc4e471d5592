tz: Europe/Paris

visitors:
  every: [4s, first_in: 1s]
  class: simulate_visitor
  description: A customer signs up

nightly_report:
  cron: "30 3 * * *"
  class: sales_report
  args: {region: all}
  parameters:
    region:
      description: A region's name, or all
      default: all
  catch_up: all
  expect_within: 1h
  description: Yesterday's sales, for the morning meeting

weekly_digest:
  every: 1.week
  at: "Mon 9:00"
  class: send_digest
  args: {team: managers}
  expires_after: 4h
  description: The week ahead

month_end_report:
  cron: "0 18 L * *"
  class: sales_report
  args: {region: all}
  description: Closes the month
