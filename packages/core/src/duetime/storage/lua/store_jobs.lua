#!lua
-- Stores new jobs, delayed or ready.
-- ARGV: how ('plain', or 'replace' or 'keep' for permanent ids); the job's name if it has queueing hooks
--       (a line feed if the caller cannot know); then each `when`, followed by the bodies that it holds for
--include delay
local COMMA = 44 -- a body starts with one
local how, hooked, byte = ARGV[1], ARGV[2], string.byte
if hooked ~= '' and hooked ~= '\n' then redis.call('SADD', keys.hooked, hooked) end

local delayed, ready, permanent = {}, {}, {}
local head, payloads
for i = 3, #ARGV do
  local text = ARGV[i]
  if byte(text) ~= COMMA then
    head, payloads = head_for(text), text == '' and ready or delayed
  elseif how == 'plain' then
    payloads[#payloads + 1] = head .. text
  else
    permanent[#permanent + 1] = {payload = head .. text, is_ready = payloads == ready}
  end
end
if #delayed > 0 then delay(delayed) end
if #ready + #permanent == 0 then return end

-- Included only now: defining all of this takes longer than storing one delayed job.
--include permanent
--include queues
local through_hooks = hooked == '\n' and redis.call('EXISTS', keys.hooked) == 1

local function enqueue(payloads)
  if through_hooks then return dispatch(payloads) end
  for queue, group in pairs(grouped(payloads, escaped_queue_of)) do
    local refusal = push('queue', unescaped(queue), group)
    if refusal then error({err = refusal}) end
  end
end
if #ready > 0 then enqueue(ready) end

for _, job in ipairs(permanent) do -- one at a time, as an id may come twice
  local payload = job.payload
  -- A queue whose key is of another type must raise before the id changes hands.
  if job.is_ready then redis.call('LLEN', list_key('queue:' .. queue_of(payload))) end
  if admit(permanent_id_of(payload), payload, how == 'replace') then
    if job.is_ready then enqueue({payload}) else delay({payload}) end
  end
end
