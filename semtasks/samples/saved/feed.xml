<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/">
<channel>
<title>Morning Ledger</title>
<link>https://morningledger.example/</link>
<description>Invented news, for trying semtasks</description>
<item>
  <guid isPermaLink="false">lighthouse-moved</guid>
  <title>Skerrow Point lighthouse reaches its new home</title>
  <link>https://morningledger.example/lighthouse-moved</link>
  <pubDate>Mon, 12 May 2025 19:45:00 +0100</pubDate>
  <description>The tower has been moved away from the cliff.</description>
  <content:encoded><![CDATA[<p>The lighthouse at Skerrow Point came to rest on new foundations on Monday evening, after a journey of 70 metres on rails.</p><p>Erosion had brought the cliff's edge to within five metres of the 720-tonne tower.</p>]]></content:encoded>
</item>
<item>
  <guid isPermaLink="false">bees</guid>
  <title>Beekeepers lose a third of their colonies over the winter</title>
  <link>https://morningledger.example/bees</link>
  <pubDate>Tue, 13 May 2025 07:10:00 +0100</pubDate>
  <description>A survey of 2,400 beekeepers blames a wet autumn and the varroa mite for the worst losses in a decade.</description>
</item>
<item>
  <guid isPermaLink="false">sleeper</guid>
  <title>Sleeper train to link Barcelona and Milan again</title>
  <link>https://morningledger.example/sleeper</link>
  <pubDate>Wed, 14 May 2025 12:00:00 +0100</pubDate>
  <description>The night service returns in December.</description>
  <content:encoded><![CDATA[<p>Lunaria Rail will run a night train between Barcelona and Milan three times a week from December, calling at Marseille and Turin.</p><p>The trip takes 14 hours, and a bunk will cost from 59 euros. The last sleeper on the route ran 13 years ago.</p>]]></content:encoded>
</item>
<item>
  <guid isPermaLink="false">sleeper-tickets</guid>
  <title>Barcelona to Milan night train: tickets go on sale in September</title>
  <link>https://morningledger.example/sleeper-tickets</link>
  <pubDate>Thu, 15 May 2025 09:30:00 +0100</pubDate>
  <description>Bunks on Lunaria Rail's new sleeper between Barcelona and Milan can be booked from September, for journeys from December.</description>
</item>
<item>
  <guid isPermaLink="false">mosaic</guid>
  <title>Roman mosaic found under a supermarket car park</title>
  <link>https://morningledger.example/mosaic</link>
  <pubDate>Thu, 15 May 2025 16:15:00 +0100</pubDate>
  <description>Builders laying a drain uncovered a third-century floor that shows dolphins and a ship. It will be lifted and taken to the county museum.</description>
</item>
</channel>
</rss>
