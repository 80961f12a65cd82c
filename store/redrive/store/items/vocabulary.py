"""Tells the capitalised words of programs from the names of people and places.

Names cannot be listed, so the others are. Adding a word changes fingerprints.
"""

import functools
import re

# The parts of a system. A name near one of these is likely to be another.
SYSTEM = """
    adapter algorithm answer api app argument attribute auth backend bean broker bucket cache call
    callback certificate class client cluster codec column command config configuration connect
    connection constant constraint constructor context controller convert credential database
    dependency deserialize driver element endpoint engine entity enum environment error event
    exception feature field flag format function gateway handler handshake header hook host http
    index instance integration interface job key library listener mapper method mode model module
    object operation operator option package param parameter parser payment permission pipeline
    plugin policy pool process processor property protocol provider proxy query queue quota registry
    reply repository request resolver resource response role schema scope secret serializer server
    service session setting sheet signature socket stage state status step stream sync table task
    template thread timeout token topic transition type upstream validation variable version view
    webhook worker
"""
_PRODUCTS = """
    adobe adyen airflow akamai algolia amazon amex android apache apple atlassian aurora avalara aws
    azure braintree cassandra celery chrome cloudflare cognito datadog discord django docker dropbox
    dynamo elasticsearch excel facebook fastly firebase firefox firestore flask github gitlab gmail
    google gradle heroku hibernate hubspot intercom jackson java jenkins jira kafka keycloak kinesis
    klarna kubernetes lambda linux mailchimp mailgun mastercard maven memcached microsoft mollie
    mongo netsuite nginx node okta oracle outlook paypal plaid postgres postmark prisma pydantic
    python rails redis redshift safari salesforce segment sendgrid sentry shopify slack snowflake
    spark spring square stripe tomcat twilio unicode unix vault visa windows workday xero zendesk
    zoom zuora
"""
_COMMON = """
    accept access account action active add address admin age agent alert all allow already amount
    an and any approve archive area array article asset at audit author available back bad balance
    bank bar base basic basket batch bearer begin bill birth block body book boolean branch buffer
    business busy but by byte can cancel cannot capture card carrier cart case cash catalog category
    change channel char character charge check checkout child city claim close cloud code comment
    commit company complete conflict contact content contract copy core cost could count country
    coupon create credit currency current custom customer daily data date day dead debit decimal
    decline default delete delivery denied deposit description detail device dict digit disk do doc
    does done double down draft due duplicate duration edit email employee empty encounter end
    enterprise entry expire export express external fail false fatal fault fee file filter final
    finance first float folder for forbidden foreign form found fraud free from full fund future
    general get global gold gone grade gross group has high hold home hour id identity if illegal
    image import in inactive infinity info input insert insufficient int integer internal invalid
    inventory invoice is issue it item json label large last late lead ledger legacy legal length
    letter level limit line link list live load local lock log login long lost low mail main manager
    many map margin master match max media medium member message meta min money month more must name
    net network next no none normal not note null number of off offer offline on one only open or
    order other out output over overdue owner page paid parcel parent partner party password patch
    path patient pay payee payload payout payroll person phone plan platform please point port post
    premium price primary print priority private pro product profile progress project promise public
    purchase put quantity quote range rate read ready reason receipt record redirect refund region
    report reserve result retry return review risk root row rule run salary sale sandbox save scan
    schedule search secure see select send sent set ship shop sign silver simple site size small
    source staff standard start stock stop storage store string struct subject success summary
    supplier support symbol syntax system tag target tax team temporary tenant test text that the
    this ticket tier time timestamp title to too tool total trace traceback transfer trial true try
    tuple unable unavailable unit unknown unpaid unsupported up update upload url use user valid
    value vendor void wait wallet warehouse was web week weight when where with work write wrong
    year zip zone
    monday tuesday wednesday thursday friday saturday sunday january february march april may june
    july august september october november december
"""
_SYSTEM = frozenset(SYSTEM.split())
_KNOWN = frozenset(f"{SYSTEM} {_PRODUCTS} {_COMMON}".split())
# Endings that English words have and names seldom do.
_ENDING = re.compile(
    r"\w{3}(?:[ts]ion|ment|[ae]nce|ness|ity|[ai]ble|ive|ous|ful|less|ical|ator|izer|ure|ship)s?$"
    r"|\w{4}ing$|\w{3}[^e]ed$"
)


def is_system_part(plural: str) -> bool:
    return bool({plural[:-1], plural[:-2], f"{plural[:-3]}y"} & _SYSTEM)


@functools.lru_cache(maxsize=4096)
def is_known(word: str) -> bool:
    """Also if it is so in part, as is Content-Type."""
    return any(
        part in _KNOWN or part.removesuffix("s") in _KNOWN or _ENDING.search(part)
        for part in word.lower().split("-")
    )
