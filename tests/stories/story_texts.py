"""Model-written articles that several tests share."""

from helpers import ARTICLES, rows_of

ROWS = [{name: row[name] for name in ("id", "title", "text", "lang", "date")} for row in rows_of(ARTICLES)]
CRANE = (
    "A crane collapsed onto a supermarket in Valdmere on Friday, injuring 14 shoppers. Witnesses heard cables snap "
    "shortly before noon. The builder, Korrin Works, said that inspectors had passed the machine in March. "
    "Police closed Tanner Street, and engineers will examine the wreck over the weekend."
)
CRANE_IN_CHINESE = (
    "周五，瓦尔德米尔一台起重机倒塌，砸中一家超市，14名顾客受伤。目击者称中午前听到钢缆断裂。"
    "承建商表示，该设备三月份通过了检查。警方已封闭街道。"
)
CRANE_IN_ARABIC = (
    "انهارت رافعة على متجر في فالدمير يوم الجمعة وأصابت 14 متسوقا. سمع الشهود انقطاع الأسلاك قبل الظهر بقليل. "
    "وقالت الشركة إن المفتشين فحصوا الآلة في مارس. وأغلقت الشرطة الشارع حتى نهاية الأسبوع."
)
BEAVERS = (
    "Beavers are back on the river Ome after two centuries, rangers said on Monday. A camera filmed a pair building a "
    "dam below Aberfeld. Farmers fear for their drains, and the park has promised to pay for any flooded meadow."
)


def story_of(collection):
    return collection.articles().set_index("id").story.to_dict()
