package dev.llmbulkhead.wire;

/** One short conversation with media, a tool and a schema, in each format. */
final class SampleBodies {
  static final String CHAT =
      """
      {'max_completion_tokens':50,'n':3,'messages':[
        {'role':'developer','content':'Be brief'},
        {'role':'user','name':'ann','content':[{'type':'text','text':'Look'},
          {'type':'image_url','image_url':{'url':'data:image/png;base64,AAAA','detail':'low'}},
          {'type':'input_audio','input_audio':{'data':'BBBB','format':'wav'}},
          {'type':'file','file':{'file_id':'f1'}}]},
        {'role':'assistant','content':null,'tool_calls':[{'id':'c1','type':'function',
          'function':{'name':'weather','arguments':'{\\'city\\':\\'Oslo\\'}'}}]},
        {'role':'tool','tool_call_id':'c1','content':'rain'}],
       'tools':[{'type':'function','function':
         {'name':'weather','description':'Looks up','parameters':{ 'type': 'object' }}}],
       'response_format':{'type':'json_schema','json_schema':{'schema':{'type':'object'}}}}
      """;

  static final String RESPONSES =
      """
      {'max_output_tokens':50,'instructions':'Be brief','input':[
        {'role':'user','content':[{'type':'input_text','text':'Look'},
          {'type':'input_image','file_id':'f1','detail':'high'}]},
        {'type':'reasoning','summary':[],'encrypted_content':'EEEE'},
        {'type':'function_call','call_id':'c1','name':'weather','arguments':'{\\'city\\':\\'Oslo\\'}'},
        {'type':'function_call_output','call_id':'c1','output':'rain'},
        {'type':'shell_call','call_id':'c2','status':'done','action':{'commands':['ls']}}],
       'tools':[{'type':'function','name':'weather','description':'Looks up','parameters':{'type':'object'}},
         {'type':'function','name':'later','defer_loading':true}],
       'text':{'format':{'type':'json_schema','schema':{'type':'object'}}}}
      """;

  static final String ANTHROPIC =
      """
      {'max_tokens':50,'thinking':{'type':'enabled','budget_tokens':1024},
       'system':[{'type':'text','text':'Be brief','cache_control':{'type':'ephemeral'}}],
       'messages':[
        {'role':'user','content':[{'type':'image','source':{'type':'base64','data':'AAAA'}},
          {'type':'document','title':'Notes','source':{'type':'text','data':'plain'}}]},
        {'role':'assistant','content':[{'type':'thinking','thinking':'Hm','signature':'SSSS'},
          {'type':'tool_use','id':'c1','name':'weather','input':{'city':'Oslo'}}]},
        {'role':'user','content':[{'type':'tool_result','tool_use_id':'c1','content':'rain'}]}],
       'tools':[{'name':'weather','description':'Looks up','input_schema':{'type':'object'}}],
       'output_config':{'format':{'schema':{'type':'object'}}}}
      """;

  static final String GEMINI =
      """
      {'systemInstruction':{'parts':{'text':'Be brief'}},'contents':[
        {'role':'user','parts':[{'inlineData':{'mimeType':'image/png','data':'AAAA'}},
          {'fileData':{'mimeType':'video/mp4','fileUri':'gs://v'}}]},
        {'role':'model','parts':[{'thoughtSignature':'SSSS'},
          {'functionCall':{'id':'c1','name':'weather','args':{'city':'Oslo'}}}]},
        {'parts':[{'functionResponse':{'name':'weather','response':{'is':'rain'}}}]}],
       'tools':{'functionDeclarations':
         [{'name':'weather','description':'Looks up','parametersJsonSchema':{'type':'object'}}]},
       'generationConfig':{'maxOutputTokens':50,'candidateCount':2,'responseSchema':{'type':'object'}}}
      """;

  static final String CONVERSE =
      """
      {'inferenceConfig':{'maxTokens':50},'system':[{'text':'Be brief'},{'cachePoint':{'type':'default'}}],
       'messages':[{'role':'user','content':[{'image':{'format':'png','source':{'bytes':'AAAA'}}},
         {'document':{'source':{'s3Location':{'uri':'s3://d'}}}},
         {'toolUse':{'toolUseId':'c1','name':'weather','input':{'city':'Oslo'}}},
         {'toolResult':{'toolUseId':'c1','content':[{'text':'rain'}]}}]}],
       'toolConfig':{'tools':[{'toolSpec':
         {'name':'weather','description':'Looks up','inputSchema':{'json':{'type':'object'}}}}]},
       'outputConfig':{'textFormat':{'structure':{'jsonSchema':{'schema':'{\\'type\\':\\'object\\'}'}}}}}
      """;

  private SampleBodies() {}
}
