# Uses every key, with values that are easy to lose on the way through a file or a form.
roles:
  - {name: support, description: "Two lines,\nand a trailing break.\n"}
  - {name: 经理}
  - {name: customer}
users:
  - {id: "007", name: 张三, email: z@example.com, roles: [support, 经理], attributes: {region: "no", limit: 19.90, desks: [1, "2"]}}
  - {id: u_off, enabled: false}
agents:
  - {name: helpdesk, description: Chat., roles: [customer, support], guest_role: customer, skills: [refund]}
  - {name: listless, enabled: false, skills: []}
systems:
  - name: shop
    description: The shop.
    base_url: https://shop.example:8443/api
    auth:
      type: hmac_signature
      secret: "${SECRET}"
      key_id: "0042"
      algorithm: sha512
      encoding: base64
      string_to_sign: "{method}\n{path} $${nonce}\n"
      headers: {Authorization: "HMAC {key_id}:{signature}"}
      query: {ts: "{timestamp_ms}"}
    headers: {X-Version: "2.10", X-Empty: ""}
    user_header: X-Operator
    proxy: {url: "http://proxy.example:3128", username: gateway, password: "${SECRET}"}
    charset: gb18030
    max_reply_bytes: 5000
    detect_failures: false
    error_rules:
      - {when: "status == 500 && body.code == 'E1'", code: UPSTREAM_ERROR, message: body.msg, no_effect: true}
  - {name: crm, enabled: false, base_url: "http://crm.example", auth: {type: api_key, name: key, in: query, prefix: "k ", secret: "${SECRET}"}}
  - {name: erp, base_url: "http://erp.example", auth: {type: basic, username: reach}}
skills:
  - name: refund
    description: "Costs $${price}, 1e3 or <b>more</b>."
    domain: finance
    trigger: {intent_tags: [refund], keywords: [退款, "12"], examples: [give it back]}
    params:
      - {name: order_id, required: true, pattern: '^E\d+$', example: E1, min_length: 2, max_length: 20}
      - {name: amount, type: number, minimum: 0, maximum: 9223372036854775807123, default: 0.10}
      - {name: route, enum: ["a, b", "01"], default: "01", description: "First line\nsecond line"}
      - {name: size, type: integer, enum: [1, 2], example: 1}
      - {name: urgent, type: boolean, default: false}
      - {name: day, format: date, sensitive: true}
      - {name: filter.name}
      - name: address
        type: object
        properties:
          - {name: city, required: true}
          - {name: geo, type: object, properties: [{name: lat, type: number}]}
      - {name: lines, type: array, items: {type: object, properties: [{name: sku}]}}
      - {name: tags, type: array, items: {type: string}, example: [a]}
      - {name: scan}
      - {name: address.line, enum: [x], description: Not inside address.}
    require_any: [amount, lines]
    output_schema: {type: object, properties: {z: {type: string}, a: {type: number, sensitive: true, maximum: 1e3}}, description: "Ends\n"}
    cost_level: high
    effect: write
    risk: low
    allowed_roles: [经理, support]
    denied_roles: [customer]
    system: shop
    endpoint_config:
      url: /refunds/{order_id}?v=2
      method: PUT
      body: multipart
      headers: {Accept: text/xml}
      params: {amount: fee, size: {in: header, name: X-Size}, scan: {in: file, filename: a.png, content_type: image/png}}
    lane: worker
    timeout_ms: 5000
    idempotency_header: Idempotency-Key
  - name: lookup
    enabled: false
    input_schema: {type: object, properties: {q: {type: string, enum: ["null", "1e3", "true", ""]}}}
    system: crm
    endpoint_config: {url: /find}
