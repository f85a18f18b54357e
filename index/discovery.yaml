sources:
  - skills
  - tools

# Capabilities that are often used together.
presets:
  on-call: [triage-incident, rollback_deployment, post_message, write-postmortem]
  billing: [refund-duplicate-charge, reply-to-customer]
  database: [tune-slow-query, migrate-schema]

budget: 3000
