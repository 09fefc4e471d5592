-- What becomes of a held job. Each verb gets the job's payload, the list it came from, and the
-- worker's `when`, `body` and note.
--include permanent
--include queues
local verbs = {}

local function finish(outcome)
  return function(payload, _, _, _, note)
    record_run(payload, outcome, note)
    count_outcome(outcome, 1)
  end
end
verbs.succeeded, verbs.expired, verbs.vetoed = finish('succeeded'), finish('expired'), finish('vetoed')

local function delay_again(when, body)
  local payload = dated(digits(moment_of(when)), body)
  local id = permanent_id_of(payload)
  if id then redis.call('HSET', keys.ids, id, ref_of(payload)) end
  delay({payload})
end

function verbs.again(payload, list, when, body, note)
  delay_again(when, body)
  verbs.succeeded(payload, list, when, body, note)
end

function verbs.retry(payload, _, when, body, note)
  delay_again(when, body)
  record_run(payload, 'retrying', note)
  count_outcome('retried', 1)
end

function verbs.fail(payload, _, _, body, note) fail(note.id, body ~= '' and body or payload, note) end

function verbs.hand_back(payload, list, _, body)
  local kind, name = match(list, '^(%a+):(.*)')
  deliver(kind, name, {body ~= '' and body or payload}, 'LPUSH')
end

function verbs.isolate(payload, list) deliver('alone', match(list, ':(.*)'), {payload}) end

-- Its hooks let it through. `body`, if any, is a reminder to run those that come after.
function verbs.queue(payload, list, _, body)
  deliver('queue', queue_of(payload), {payload})
  if body ~= '' then verbs.hand_back(body, list, '', '') end
end

function verbs.drop() end

local ENDS_GENERATION = {succeeded = true, expired = true, vetoed = true, fail = true}

local function settle(held, slot, verb, when, body, note)
  local payload = redis.call('HGET', held, slot)
  if not payload then return end -- settled before, or taken back when the lease ran out
  local id = permanent_id_of(payload)
  if id and not is_current(id, payload) then -- cancelled or replaced meanwhile, which wins
    verb = (verb == 'succeeded' or verb == 'again') and 'succeeded' or 'drop'
  elseif id and ENDS_GENERATION[verb] then
    redis.call('HDEL', keys.ids, id)
  end
  verbs[verb](payload, match(slot, ' (.*)'), when, body, note ~= '' and cjson.decode(note) or {})
  redis.call('HDEL', held, slot)

  if id and redis.call('HGET', keys.ids_running, id) == ref_of(payload) then
    redis.call('HDEL', keys.ids_running, id)
    local parked = redis.call('HGET', keys.ids_parked, id)
    if parked then
      deliver('queue', queue_of(parked), {parked}, 'LPUSH')
      redis.call('HDEL', keys.ids_parked, id)
    end
  end
end
