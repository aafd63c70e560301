-- One exchange with a replica. Exchange.java writes the arguments and Reply.java reads the result.
--
--   ARGV[2]  a header, then settlements, then pauses, then demands
--   ARGV[3]  on joining or leaving: JSON with the replica's lease and its view of the quota
--   ARGV[4]  the revision of the terms that it offers, and ARGV[5] those terms
--
-- A step carries changes, and counts only if it is the very next of its replica. Whatever upsets
-- that (a repeat, a lapsed lease, a restart, a failover) is answered with an empty string, and the
-- replica joins again. A join carries totals, so it is right whatever came before.

local STEP, JOIN, LEAVE = 0, 1, 2
local LONGEST_RECOVERY, SHORTEST_LIFE, SLOW_SPAN = 5e6, 3600e6, 61e6

local request = ARGV[2]
local kind, stops_waiting, resets, amends, surveys, seq, known_stamp, slot_change, token_change,
  pauses, settlements, demands, at = unpack_at('<BBBBBddddI4I4I4', request)
local sweeps, has_news = now >= sweep_at or kind ~= STEP, false
local was_forgotten = not me or me.expires <= now

local function leave_line(id)
  local index = place_of(id)
  if index then
    table.remove(line, index)
  end
end

local function hold(more_slots, more_tokens)
  me.slots, me.tokens = me.slots + more_slots, me.tokens + more_tokens
  slots, tokens = slots + more_slots, tokens + more_tokens
end

local function charge(cost, granted_at)
  for _, a in ipairs(allowances) do
    local amount, left = cost[a.meter], a.capacity - a.spent
    if amount ~= 0 then
      book(a, amount, granted_at)
      -- A replica that loses the server goes by what it heard last, so all hear of the end at once.
      has_news = has_news or (a.span > SLOW_SPAN and amount > 0 and left > 0 and left < 2 * amount)
    end
  end
  for meter = 1, 4 do
    me.spent[meter] = me.spent[meter] + cost[meter]
  end
end

if (me and seq <= me.seq) or (kind == STEP and (was_forgotten or seq > me.seq + 1))
  or (kind == LEAVE and not stored[1]) then
  return ''
end

-- Higher terms replace those in force. An amendment replaces just the terms that it was made from.
local takes_offer = ARGV[4] and (amends == 1 and stamp == known_stamp
  or amends == 0 and ARGV[4] > (redis.call('HGET', KEY, 'revision') or ''))
if takes_offer then
  local terms = cjson.decode(ARGV[5]).enforced
  max_slots, budget, reserve, refunds = terms.slots, terms.budget, terms.reserve, terms.refunds and 1 or 0
  replace_allowances(terms.allowances)
  redis.call('HSET', KEY, 'revision', ARGV[4], 'terms', ARGV[5])
  stamp, sweeps, has_news = max(now, stamp + 1), true, true
end

local function reset_if_asked()
  if resets == 1 then
    reset_quota(max(now, reset_at + 1))
    has_news = true
  end
end

local joining, is_outdated = kind ~= STEP and cjson.decode(ARGV[3]), false
if joining then
  local reset_before = reset_at
  joining.resets = resets == 1
  reset_if_asked()
  is_outdated = catch_up(joining, kind == LEAVE)
  has_news = has_news or reset_at > reset_before
  me = {lease = joining.lease, slots = 0, tokens = 0, spent = joining.spent,
    told_at = joining.generation == generation and joining.told_at or 0}
  leave_line(ME)
end
local told_at = me.told_at
me.seq = seq
hold(slot_change, token_change)

-- Drop the replicas whose lease has run out, and count the totals afresh.
local life
if sweeps then
  replicas, slots, tokens, sweep_at = 1, me.slots, me.tokens, now + me.lease
  life = max(SHORTEST_LIFE, 3 * me.lease)
  for _, field in ipairs(redis.call('HKEYS', KEY)) do
    local other = field ~= ME and string.sub(field, 1, 2) == 'r:'
      and read_replica(redis.call('HGET', KEY, field))
    if other and other.expires <= now then
      redis.call('HDEL', KEY, field)
      leave_line(field)
    elseif other then
      replicas, slots, tokens = replicas + 1, slots + other.slots, tokens + other.tokens
      sweep_at, life = min(sweep_at, other.expires), max(life, 3 * other.lease)
    end
  end
  for _, a in ipairs(allowances) do
    life = max(life, 2 * a.span + 2 * me.lease)
  end
end

if kind == JOIN then
  -- Replicas that this one knew and we do not may be about to restore what they hold.
  if was_forgotten and joining.replicas > replicas and now >= recover_by then
    expected, recover_by = joining.replicas, now + min(me.lease, LONGEST_RECOVERY)
  end
  if replicas >= expected then
    recover_by = 0
  end
end

for _ = 1, settlements do
  local granted_at, c1, c2, c3, c4
  granted_at, c1, c2, c3, c4, at = unpack_at('<ddddd', request, at)
  charge({c1, c2, c3, c4}, granted_at)
end

if kind == STEP then
  reset_if_asked()
end

for _ = 1, pauses do
  local upstream, length
  upstream, length, at = unpack_at('<I4c0d', request, at)
  if not is_outdated then
    add_pause(upstream, length)
    has_news = true
  end
end

if stops_waiting == 1 then
  local _, place = place_of(ME)
  if place and place.kind <= CALLED then
    leave_line(ME)
  end
end

local verdicts, lined_up = {}, false
for i = 1, demands do
  local need_slots, high, patience, need_tokens, c1, c2, c3, c4
  need_slots, high, patience, need_tokens, c1, c2, c3, c4, at = unpack_at('<BBBddddd', request, at)
  local need = {c1, c2, c3, c4, slots = need_slots, tokens = need_tokens, high = high,
    patience = patience}
  local lacks, wait, sure_wait = own_obstacles(need)
  if lacks == 0 and wait == 0 then
    hold(need_slots, need_tokens)
    charge(need, now)
    grants = grants + 1
    local index, place = place_of(ME)
    if index and place.slots == need_slots and not lined_up then
      table.remove(line, index)
    end
  elseif not lined_up then
    lined_up = line_up(need, lacks)
  end
  verdicts[i] = pack('<Bdd', lacks, wait, sure_wait)
end

if kind == LEAVE then
  redis.call('HDEL', KEY, ME)
  me, replicas = nil, replicas - 1
end

local must_wait = line[1] and call_up()
save()
if life then
  redis.call('PEXPIRE', KEY, string.format('%.0f', life / 1000))
end
if has_news then
  redis.pcall('PUBLISH', KEY, '*')
end

-- What is too long for every reply: which replicas there are, and when windows were charged.
local function survey()
  local of_first_release, seen, configurations = 0, {}, {}
  for _, field in ipairs(redis.call('HKEYS', KEY)) do
    local configuration = string.match(field, '^r:(%x+):')
    if configuration and not seen[configuration] then
      seen[configuration], configurations[#configurations + 1] = true, configuration
    elseif not configuration and string.sub(field, 1, 2) == 'r:' then
      of_first_release = of_first_release + 1
    end
  end
  local list = table.concat(configurations, ' ')
  local packed = pack('<BI4I4c0', now < recover_by and 1 or 0, of_first_release, #list, list)
  for _, a in ipairs(allowances) do
    packed = packed .. pack('<I4', #(a.slices or '') / SLICE_SIZE) .. (a.slices or '')
  end
  return packed
end

local has_terms = stamp ~= known_stamp
local has_survey = has_terms or surveys == 1
local reply = pack('<BBBdddddddddI4', must_wait and 1 or 0, takes_offer and 1 or 0,
  has_survey and 1 or 0, now, generation, stamp, replicas, slots, tokens, paused_until, reset_at,
  last_pause_at, #allowances)
for _, a in ipairs(allowances) do
  reply = reply .. pack('<d', a.spent)
end
return reply .. table.concat(verdicts) .. pauses_since(told_at) .. (has_survey and survey() or '')
  .. (has_terms and redis.call('HGET', KEY, 'terms') or '')
