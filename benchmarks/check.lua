-- wrk script: sends one request over and over, and checks every reply.
-- Arguments: the body (empty for a GET), and text that a right reply contains.
local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  local body = args[#args - 1]
  wrong, expected = 0, args[#args]
  if body ~= "" then
    wrk.method, wrk.body = "POST", body
  end
end

function response(status, headers, body)
  if status ~= 200 or not body:find(expected, 1, true) then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    failed = failed + thread:get("wrong")
  end
  io.write(string.format('{"calls": %d, "seconds": %f, "failed": %d, "p50": %f, "p99": %f}\n', summary.requests,
    summary.duration / 1e6, failed, latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
