agents:
  assessor:
    description: Decides whether a return is due under the shop's policy
    prompt: Decide the customer's return from policy.md and orders.csv. Quote the rule that applies.
    tools: [read_file]
    super_agent:
      cost_ceiling: 30000
      tries: {mode: auto, count: 2}
    yields:
      accepted: boolean
      price: number
      reason: string
    communication_type: chain
    can_call:
      - agent: writer
        condition: not accepted or price <= 100
      - agent: escalator
        condition: accepted and price > 100

  writer:
    description: Drafts the answer to the customer
    prompt: Draft a short, kind answer to the customer from the assessor's decision.
    tools: none
    yields:
      letter: string
    stream_yield: letter

  escalator:
    description: Puts a large refund to the owner
    prompt: Sum up for the shop's owner, in two sentences, the refund that needs their approval.
    tools: none
    yields:
      summary: string
