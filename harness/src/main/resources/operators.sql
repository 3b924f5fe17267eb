-- aggregate-few-integers
select shop % 50, count(*), sum(event_id), max(time) from events group by 1

-- aggregate-few-strings
select country, count(*), sum(event_id), max(time) from events group by 1

-- aggregate-many-integers
select shop, count(*), sum(event_id), max(time) from events group by 1

-- aggregate-many-strings
select user_id, count(*), sum(event_id), max(time) from events group by 1

-- aggregate-unique-composite
select shop, time, count(*), sum(event_id) from events group by 1, 2

-- aggregate-string-state
select shop, max(page), max_by(country, event_id) from events group by 1

-- decimals
select shop % 50, sum(amount * amount), avg(amount * 1.19 + 0.5) from events group by 1

-- sort-integer
select shop, event_id from events cluster by shop

-- sort-string
select user_id, event_id from events cluster by user_id

-- sort-composite
select country, shop, time from events distribute by shop sort by country, shop, time desc

-- window-running
select shop, rank() over w, lag(time) over w, sum(amount) over w from events
window w as (partition by shop order by event_id)

-- window-whole
select shop, amount, sum(amount) over (partition by shop) from events

-- top-few-groups
select * from (select country, event_id, rank() over (partition by country order by time desc) place from events)
where place <= 100

-- top-many-groups
select * from (select shop, event_id, row_number() over (partition by shop order by time, event_id) place from events)
where place <= 3
