-- A trip runs from the first occupied fix after a vacant one to the next vacant fix.
-- Only the first window sees every fix. The second sees just the changes of status.
WITH changes AS (
    SELECT driver, time, lat, lon, occupied
    FROM fixes
    WHERE lat BETWEEN -90 AND 90 AND lon BETWEEN -180 AND 180 AND (lat <> 0 OR lon <> 0)
    QUALIFY occupied <> lag(occupied) OVER (PARTITION BY driver ORDER BY time)
)
SELECT
    driver,
    time AS start_s,
    lat AS start_lat,
    lon AS start_lon,
    lead(time) OVER later AS end_s,
    lead(lat) OVER later AS end_lat,
    lead(lon) OVER later AS end_lon
FROM changes
WINDOW later AS (PARTITION BY driver ORDER BY time)
QUALIFY occupied = 1 AND end_s - start_s BETWEEN 45 AND 3 * 3600
