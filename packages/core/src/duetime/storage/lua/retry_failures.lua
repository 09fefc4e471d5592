#!lua
-- Sends failed jobs back to their queues.
-- ARGV: (id, body or '' for something that is not a job) for each
-- Returns: how many were still in the failed list
--include permanent
--include queues
local retried = 0
for i = 1, #ARGV, 2 do
  local id, body = ARGV[i], ARGV[i + 1]
  local part = redis.call('HGET', failure_payloads, id)
  if part then
    local queue = cjson.decode(redis.call('HGET', failure_notes, id)).queue
    local payload = body ~= '' and head_for('') .. body or joined(part, failure_rest, id)
    forget_failure(id) -- first, as a list that refuses the job puts it back there
    if body == '' then
      deliver('queue', queue, {payload})
    else
      if permanent_id_of(payload) then admit(id, payload, true) end
      record_run(payload, 'queued', {})
      dispatch({payload})
    end
    retried = retried + 1
  end
end
return retried
