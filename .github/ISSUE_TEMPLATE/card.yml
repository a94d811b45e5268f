name: Report from a card
description: What geomops did on Ascend hardware. A failure is as welcome as a pass.
title: "Card report: "
body:
  - type: input
    id: machine
    attributes:
      label: Card, CANN and driver
      description: "`npu-smi info` names the chip and the driver."
      placeholder: Atlas 800T A2 (910B2), CANN 8.5.0, driver 25.2.0
    validations:
      required: true
  - type: textarea
    id: check
    attributes:
      label: Output of `geomops info` and `geomops check --backend npu`
      description: If the install failed, paste the end of `pip install -v .` instead.
      render: text
    validations:
      required: true
  - type: textarea
    id: timings
    attributes:
      label: Output of `geomops bench --backend npu`
      description: These times correct the simulator's estimates. Say whether anything else used the card.
      render: text
