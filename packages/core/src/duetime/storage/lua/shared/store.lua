-- Taking in new jobs. `when` is '' for a job that goes straight to its queue.
--include permanent
--include queues
local through_hooks = false -- whether ready jobs may have hooks that their caller did not run

local function place(delayed, ready)
  if #delayed > 0 then delay(delayed) end
  if through_hooks then return dispatch(ready) end
  for queue, group in pairs(grouped(ready, escaped_queue_of)) do
    local refusal = push('queue', unescaped(queue), group)
    if refusal then error({err = refusal}) end
  end
end

local function head_for(when) return dated(digits(when == '' and now or moment_of(when)), '') end
local function payload_for(when, body) return head_for(when) .. body end

local function store_one(when, body, replace)
  local payload = payload_for(when, body)
  local id = permanent_id_of(payload)
  -- A queue whose key is of another type must raise before the id changes hands.
  if id and when == '' then redis.call('LLEN', list_key('queue:' .. queue_of(payload))) end
  if id and not admit(id, payload, replace) then return end
  if when == '' then place({}, {payload}) else place({payload}, {}) end
end
