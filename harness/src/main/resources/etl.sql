-- latest
select event_id, user_id, time, page, amount
from (select *, row_number() over (partition by user_id order by time desc, event_id) place from events)
where place = 1

-- sessions
with gaps as (
  select user_id, time, event_id, amount,
    unix_seconds(time) - unix_seconds(lag(time) over (partition by user_id order by time, event_id)) gap
  from events),
numbered as (
  select *, sum(if(gap < 1800, 0, 1)) over (partition by user_id order by time, event_id rows unbounded preceding) session
  from gaps)
select user_id, session, min(time) first_time, max(time) last_time, count(*) clicks, sum(amount) amount
from numbered
group by user_id, session

-- join
select segment, country, count(*) clicks, sum(amount * discount) rebate, max(page) last_page
from events join users using (user_id)
group by segment, country

-- distinct
select to_date(time) day, device, count(distinct user_id) people, count(distinct page) pages, count(*) clicks
from events
group by 1, 2

-- rollup
select country, device, page, count(*) clicks, sum(amount) amount, avg(amount) mean
from events
group by rollup(country, device, page)

-- sorted
select event_id, user_id, time, country, amount from events order by country, user_id, time
