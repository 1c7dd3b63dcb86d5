roles:
  - {name: customer, description: Shops with us.}
  - {name: support, description: Answers customers.}
  - {name: manager, description: Runs the support team.}

users:
  - {id: u_customer, roles: [customer]}
  - {id: u_support, roles: [support], attributes: {region: east}}
  - {id: u_manager, roles: [support, manager]}

agents:
  - name: helpdesk
    description: The chat assistant on the support desk.
    roles: [customer, support, manager]

systems:
  - name: shop
    description: The sample shop's order service.
    base_url: ${SHOP_URL}/api
    auth:
      type: hmac_signature
      secret: "${SHOP_SECRET}"
      string_to_sign: "{method}|{target}|{timestamp}|{body_md5}"
      encoding: hex_upper
      headers: {X-Shop-Time: "{timestamp}", X-Shop-Sign: "{signature}"}
    user_header: X-Operator
    error_rules:
      - {when: body.status == -404, code: DATA_NOT_FOUND, message: body.msg}
      - {when: body.status == -401, code: TOKEN_EXPIRED, message: body.msg}

skills:
  - name: order_query
    description: Status and tracking of one order. 查询一个订单的状态和物流。
    domain: orders
    params:
      - {name: order_id, type: string, required: true, description: Order number., pattern: '^E\d+$', example: E1001}
    allowed_roles: [support, manager]
    system: shop
    endpoint_config: {url: "/orders/{order_id}", method: GET}

  - name: order_search
    description: Find orders by customer or state. 按客户或状态查找订单。
    domain: orders
    params:
      - {name: customer_id, type: string, description: The customer's id., example: u_customer}
      - {name: state, type: string, description: How far the order has got., enum: [paid, shipped, delivered]}
    require_any: [customer_id, state]
    effect: read
    allowed_roles: [support, manager]
    system: shop
    endpoint_config: {url: /orders/search, method: POST}

  - name: refund
    description: Pay money back on an order. 为订单退款。
    domain: finance
    params:
      - {name: order_id, type: string, required: true, description: Order number., pattern: '^E\d+$', example: E1003}
      - {name: amount, type: number, required: true, description: How much to pay back., minimum: 0.01, example: 19.99}
    cost_level: medium
    effect: write
    allowed_roles: [support, manager]
    denied_roles: [customer]
    system: shop
    endpoint_config:
      url: /refunds
      method: POST
      params: {order_id: orderNo, amount: refundFee}
